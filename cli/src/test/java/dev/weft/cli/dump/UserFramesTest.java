package dev.weft.cli.dump;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.recorder.dump.StackFrame;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UserFramesTest {
  @ParameterizedTest
  @CsvSource({
    "jdk.internal.misc.Unsafe.park, Unsafe.java, true",
    "dev.weft.internal.group.DefaultGroup.allReduce, DefaultGroup.java, true",
    "dev.weft.runtime.Line.run, Line.java, true",
    "dev.weft.collective.Flow.await, Flow.java, true",
    "dev.weft.transport.shm.ShmLink.poll, ShmLink.java, true",
    "all_reduce, /opt/conda/lib/python3.12/site-packages/torch/distributed/distributed_c10d.py, true",
    "inner, /usr/lib/python3.12/contextlib.py, true",
    "c10d::ProcessGroupNCCL::allreduce, ??, true",
    "javalin.Server.handle, Server.java, false",
    "Train.main, Train.java, false",
    "step, /home/me/torch/train.py, false",
    "forward, /usr/lib/python3.12/site-packages/megatron/core/layers.py, false"
  })
  void aStackBeginsAtTheUsersFrame(String name, String file, boolean isDropped) {
    StackFrame frame = new StackFrame(name, file, 1);
    StackFrame user = new StackFrame("main", "train.py", 2);
    assertThat(UserFrames.of(List.of(frame, user, frame)))
        .isEqualTo(isDropped ? List.of(user, frame) : List.of(frame, user, frame));
    assertThat(UserFrames.of(List.of(frame))).containsExactly(frame);
  }
}
