package io.deadlinebudget.transparency;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.steering.Cluster;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class SteeringTlsTest {
  @RegisterExtension final Rig rig = new Rig();

  @Test
  void aSteeredChannelReachesEveryReplicaOverMutualTls(@TempDir Path folder) throws Exception {
    Certificate certificate = Certificate.generate(folder);
    Cluster cluster = new Cluster(rig, 2, certificate.server());
    ManagedChannel channel =
        cluster.channel(
            certificate.client(), builder -> builder.defaultLoadBalancingPolicy("deadline_budget"));

    Cluster.reach(channel, cluster.replicas());

    assertThat(cluster.replicas())
        .extracting(replica -> replica.backend().call(1).call.getAttributes())
        .allMatch(attributes -> attributes.get(Grpc.TRANSPORT_ATTR_SSL_SESSION) != null);
  }
}
