package io.deadlinebudget.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.Status.Code;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RaceTest {
  @RegisterExtension final Rig rig = new Rig();

  @ParameterizedTest
  @EnumSource
  void cancelsDeadlinesAnswersAndTimersRaceAndEveryCallClosesOnce(Transport transport)
      throws Exception {
    Mayhem mayhem = new Mayhem(rig, transport, settings -> settings);
    Channel channel = mayhem.newChannel();

    mayhem.play(8_000, 12, seed -> mayhem.call(channel, seed));

    mayhem.assertNothingIsLeft();
    assertThat(mayhem.verdicts.keySet())
        .contains(Limit.EXPLICIT)
        .isSubsetOf(Limit.EXPLICIT, Limit.INHERITED, Limit.ATTEMPT);
    assertThat(mayhem.checked.endings).containsKeys(Code.OK, Code.CANCELLED);
    assertThat(mayhem.tally.retries.sum()).isPositive();
    assertThat(mayhem.tally.hedges.sum()).isPositive();
  }

  @ParameterizedTest
  @CsvSource({"IN_PROCESS, 2000", "NETTY, 300"})
  void shutdownRacesWithAllOfThat(Transport transport, int rounds) throws Exception {
    Mayhem mayhem = new Mayhem(rig, transport, settings -> settings);

    mayhem.play(
        rounds,
        6,
        seed -> {
          ManagedChannel channel = mayhem.newChannel();
          mayhem.call(channel, -seed);
          // The in-process transport itself throws if shutdownNow meets a stream that is starting.
          boolean forceful = seed % 2 == 1 && transport == Transport.NETTY;
          mayhem.callDuring(forceful ? channel::shutdownNow : channel::shutdown, channel, seed);
        });

    mayhem.assertNothingIsLeft();
  }
}
