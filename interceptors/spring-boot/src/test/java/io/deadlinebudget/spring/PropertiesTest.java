package io.deadlinebudget.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.deadlinebudget.DeadlineBudgets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.ByteArrayResource;

class PropertiesTest {
  private static final String PREFIX = "deadline-budget.";
  private static final Path MANUAL = Path.of("../../docs/spring-boot.md");

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(DeadlineBudgetAutoConfiguration.class));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          enabled=ture                                     | enabled
          name=my orders                                   | name
          mode=watch                                       | mode
          egde=true                                        | egde
          reserve=15%                                      | reserve
          reserve.fraction=15                              | reserve.fraction
          reserve.fracton=0.15                             | reserve.fracton
          reserve.at-least=0s                              | reserve.at-least
          reserve.at-least=5ms reserve.at-most=2ms         | reserve.at-most
          reserve.fixed=-1s                                | reserve.fixed
          reserve.fixed=1s reserve.fraction=0.1            | reserve.fraction
          inbound.cap=soon                                 | inbound.cap
          inbound.cap=0s                                   | inbound.cap
          outbound.default-timeout=-1s                     | outbound.default-timeout
          inbound.cap=1s inbound.minimum=2s                | inbound.minimum
          inbound.cap=1s inbound.methods[a.B/C].minimum=2s | inbound.methods[a.B/C].minimum
          outbound.services[a.B].minimum=2s outbound.methods[a.B/C].cap=1s | outbound.methods[a.B/C].cap
          inbound.methods[a.B/C].capp=1s                   | inbound.methods[a.B/C].capp
          inbound.methods[a.B/C].cap=1s inbound.methods[a.B/C].minimun=1s | inbound.methods[a.B/C].minimun
          inbound.methods[a.B/*].cap=1s                    | inbound.methods[a.B/*]
          inbound.methods.a.b/c.cap=1s                     | inbound.methods.a.bc.cap
          inbound.methods.B/C.cap=1s                       | inbound.methods[BC]
          inbound.services.a.b.cap=1s                      | inbound.services.a.b.cap
          inbound.services[a.B/C].cap=1s                   | inbound.services[a.B/C]
          modes.methods.a.B/C=observe                      | modes.methods[a.BC]
          admission.concurrency=0                          | admission.concurrency
          admission.concurrency=8 admission.max-concurrency=9 | admission.max-concurrency
          admission.min-concurrency=9 admission.max-concurrency=8 | admission.min-concurrency
          admission.queue-bound=-1                         | admission.queue-bound
          admission.shed-code=OK                           | admission.shed-code
          admission.concurrency=many                       | admission.concurrency
          admission.methods[a.B/C].concurrency=none admission.methods[a.B/C].streams=true | admission.methods[a.B/C].streams
          admission.services[a.B].hold-after-cancel=0s     | admission.services[a.B].hold-after-cancel
          outbound.interrupt=true                          | outbound.interrupt
          inbound.priority=urgent                          | inbound.priority
          inbound.services[*].cap=1s                       | inbound.services[*]
          inbound.cpa=                                     | inbound.cpa
          scopes[*].cap=1s scopes[a/b].minimum=2s          | scopes[a/b].minimum
          entries.job.cap=0s                               | entries[job].cap
          policy.file=absent.json                          | policy.file
          policy.file=classpath:store.json                 | policy.file
          check-names=maybe                                | check-names
          channel.default.connect-timeout=0s               | channel.default.connect-timeout
          channel.default.native-retry=true channel.default.follow-resolver=dns | channel.default.follow-resolver
          retry-budget.initial-tokens=21                   | retry-budget.initial-tokens
          retry-budget.tokens-per-success=NaN              | retry-budget.tokens-per-success
          channel.stoer.attempt-ceiling=7                  | channel.stoer
          channel.default.attempt-ceiling=1                | channel.default.attempt-ceiling
          channel.default.per-call-buffer=0                | channel.default.per-call-buffer
          channel.default.retry-budget.capacity=0          | channel.default.retry-budget.capacity
          retry-budget.shared-as=x channel.default.retry-budget.capacity=5 | channel.default.retry-budget
          channel.default.service-config=classpath:absent.json | channel.default.service-config
          channel.default.service-config=classpath:orders.yaml | channel.default.service-config
          """)
  void aBadOrMisspeltPropertyStopsStartUpWithItsName(String settings, String blamed) {
    String[] properties =
        Pattern.compile(" (?=\\S+=)")
            .splitAsStream(settings)
            .map(setting -> "deadline-budget." + setting)
            .toArray(String[]::new);

    runner
        .withPropertyValues(properties)
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasStackTraceContaining("deadline-budget." + blamed));
  }

  @Test
  void aBadServiceConfigStopsStartUpBeforeItsChannelIsCreated() {
    runner
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues(
            "spring.grpc.client.channel.store.service-config.method[0].retry.max-attempts=1")
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasStackTraceContaining("spring.grpc.client.channel.store.service-config")
                    .hasStackTraceContaining("$.methodConfig[0].retryPolicy.maxAttempts"));
  }

  @Test
  void aFileAndBootsMethodSettingsForOneChannelAreRefused() {
    runner
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues("deadline-budget.channel.store.service-config=classpath:store.json")
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasStackTraceContaining(
                        "together with spring.grpc.client.channel.store.service-config"));
  }

  @ParameterizedTest
  @CsvSource({"enabled=true, 1", "enabled=false, 0", "at-most=1h, 100", "fixed=200s, 200"})
  void theReserveIsKeptAsSet(String setting, long seconds) {
    runner
        .withPropertyValues("deadline-budget.reserve." + setting)
        .run(
            context -> {
              try (var scope =
                  context.getBean(DeadlineBudgets.class).open("job", Duration.ofSeconds(1000))) {
                Duration spendable = scope.budget().spendable().orElseThrow();
                Duration remainingLater = scope.budget().remaining().orElseThrow();
                Duration spendableLater = scope.budget().spendable().orElseThrow();

                assertThat(remainingLater.minusSeconds(seconds))
                    .isBetween(spendableLater, spendable);
              }
            });
  }

  @Test
  void everyPropertyHasADescriptionForIdesAndIsInTheManual() throws IOException {
    Path classes =
        Path.of(
            BudgetProperties.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    Path file = classes.resolve("META-INF/spring-configuration-metadata.json");
    JsonObject metadata = JsonParser.parseString(Files.readString(file)).getAsJsonObject();
    List<JsonObject> properties =
        metadata.getAsJsonArray("properties").asList().stream()
            .map(JsonElement::getAsJsonObject)
            .filter(property -> property.get("name").getAsString().startsWith(PREFIX))
            .toList();

    assertThat(properties).hasSizeGreaterThan(30).allMatch(property -> property.has("description"));
    assertThat(properties)
        .map(property -> property.get("name").getAsString().substring(PREFIX.length()))
        .map(name -> name.replaceFirst("^outbound\\.", "inbound.")) // Its row says "the same".
        .hasSameElementsAs(propertiesInTheManual());
  }

  /** Reads the tables' first cells, where {@code `group.*`: `a`, `b`} lists two of a group. */
  private static List<String> propertiesInTheManual() throws IOException {
    String manual = Files.readString(MANUAL);
    List<String> names = new ArrayList<>(List.of("channel"));
    String tables =
        manual.substring(manual.indexOf("## Properties"), manual.indexOf("### Channels"));
    for (String row : tables.lines().filter(line -> line.startsWith("| `")).toList()) {
      String group = "";
      Matcher quoted = Pattern.compile("`([^`*]+)(\\*?)`").matcher(row.split("\\|", -1)[1]);
      while (quoted.find()) {
        if (quoted.group(2).isEmpty()) {
          names.add(group + quoted.group(1));
        } else {
          group = quoted.group(1);
        }
      }
    }
    return names;
  }

  @Test
  void theManualListsExactlyThePropertiesOfAChannel() throws IOException {
    String manual = Files.readString(MANUAL);
    String table = manual.substring(manual.indexOf("### Channels"), manual.indexOf("## Actuator"));

    assertThat(
            Pattern.compile("(?m)(?:^\\| |\\G`, )`([a-z-]+)")
                .matcher(table)
                .results()
                .map(name -> name.group(1)))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(BudgetProperties.Channel.class.getRecordComponents())
                .map(component -> DataObjectPropertyName.toDashedForm(component.getName()))
                .toList());
  }

  @Test
  void everyYamlExampleInTheManualStartsUp() throws IOException {
    List<String> examples =
        Pattern.compile("(?s)```yaml\n(.*?)```")
            .matcher(
                Files.readString(MANUAL)
                    + Files.readString(MANUAL.resolveSibling("start-spring-boot.md")))
            .results()
            .map(match -> match.group(1))
            .toList();

    assertThat(examples).isNotEmpty();
    for (String example : examples) {
      PropertySource<?> yaml =
          new YamlPropertySourceLoader()
              .load("manual", new ByteArrayResource(example.getBytes(UTF_8)))
              .get(0);
      runner
          .withInitializer(context -> context.getEnvironment().getPropertySources().addFirst(yaml))
          .run(context -> assertThat(context).hasSingleBean(DeadlineBudgets.class));
    }
  }
}
