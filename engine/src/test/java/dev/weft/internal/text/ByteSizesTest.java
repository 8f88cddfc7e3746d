package dev.weft.internal.text;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ByteSizesTest {
  @ParameterizedTest
  @CsvSource({"0,0", "8B,8", "64K,65536", "64 Ki,65536", "1.5MiB,1572864", "2gb,2147483648"})
  void readsEverySpelling(String text, long bytes) {
    assertThat(ByteSizes.parse(text, 2L << 30)).hasValue(bytes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "K", "-8", "1.5", "8i", "8x", "2.1G", "18446744073709551624"})
  void refusesWhatIsNoSizeOrTooLarge(String text) {
    assertThat(ByteSizes.parse(text, 2L << 30)).isEmpty();
  }
}
