package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MeshShapeTest {
  @ParameterizedTest
  @ValueSource(strings = {"4,-1", " 4 , -1 ", "(4, -1)", "[4,-1]", "4x-1", "(4, -1,)"})
  void readsTheUsualSpellings(String text) {
    assertThat(MeshShape.parse(text)).isEqualTo(MeshShape.of(4, -1));
  }

  @Test
  void readsNames() {
    assertThat(MeshShape.parse("data=-1, expert = 8, model=4"))
        .isEqualTo(MeshShape.of(-1, 8, 4).named("data", "expert", "model"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "4,,2 | is not the size of an axis",
        "4,two | \"two\" in \"4,two\"",
        "4.5 | is not the size of an axis",
        "99999999999 | is not the size of an axis",
        "data=2,4 | names only some axes",
        "a=2,a=4 | two axes are named \"a\"",
        "=2 | cannot name an axis"
      })
  void refusesWhatItCannotRead(String text, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> MeshShape.parse(text))
        .withMessageContaining(message);
  }

  @Test
  void aHybridTakesNamesFromEitherPart() {
    MeshShape named = MeshShape.parse("data=-1,model=1");

    assertThat(MeshShape.hybrid(MeshShape.of(1, 8), named))
        .hasToString("ICI data=1,model=8 with DCN data=-1,model=1");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> MeshShape.hybrid(MeshShape.parse("model=8,data=1"), named))
        .withMessageContaining("name them alike");
  }
}
