package io.deadlinebudget.check;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import io.deadlinebudget.policy.BudgetPolicy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the schema for editors to the parser. */
class SchemaTest {
  /** Values in their clean spelling. Each key of the sample gets each of them in turn. */
  private static final List<String> VALUES =
      List.of(
          "true",
          "-1",
          "0",
          "0.5",
          "1",
          "35",
          "2e9",
          "'x y'",
          "'none'",
          "'adaptive'",
          "'observe'",
          "'low'",
          "'ABORTED'",
          "'OK'",
          "'100ms'",
          "'0s'",
          "'1w'",
          "[]",
          "['a.B/C']",
          "[1]",
          "{}",
          "{'x':1}",
          "{'fixed':'1s'}",
          "{'min':1}");

  private JsonObject schemaJson;
  private Schema schema;
  private JsonObject sample;

  @BeforeEach
  void read() throws IOException {
    String text = Files.readString(Path.of("../../docs/policy.schema.json"));
    schemaJson = JsonParser.parseString(text).getAsJsonObject();
    schema = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7).getSchema(text);
    sample =
        JsonParser.parseString(
                Files.readString(Path.of("../core/src/test/resources/policy-seeds/version-1.json")))
            .getAsJsonObject();
  }

  @Test
  void theStoredSampleIsValidAlsoAsTheLibraryWritesIt() {
    String written = BudgetPolicy.parse(sample.toString()).toJson();

    assertThat(schema.validate(sample.toString(), InputFormat.JSON)).isEmpty();
    assertThat(schema.validate(written, InputFormat.JSON)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'?':1}                     | properties
          {'retryBudget':{'?':1}}     | properties.retryBudget.properties
          {'inbound':{'*':{'?':1}}}   | definitions.hop.properties
          {'admission':{'*':{'?':1}}} | definitions.admission.properties
          """)
  void theSchemaHasTheKeysThatTheParserOffers(String withUnknownKey, String place) {
    String refusal =
        catchThrowable(() -> BudgetPolicy.parse(withUnknownKey.replace('\'', '"'))).getMessage();
    JsonObject properties = schemaJson;
    for (String key : place.split("\\.", -1)) {
      properties = properties.getAsJsonObject(key);
    }

    assertThat(refusal.replaceAll(".* one of ", "").split(", ", -1))
        .containsExactlyInAnyOrderElementsOf(properties.keySet());
  }

  @Test
  void theSchemaAndTheParserAgreeOnEveryKindOfValueAtEveryKey() {
    eachObject(
        sample,
        object -> {
          for (String key : List.copyOf(object.keySet())) {
            JsonElement original = object.get(key);
            for (String value : VALUES) {
              object.add(key, JsonParser.parseString(value));
              assertAgreement(key + ": " + value);
            }
            object.add(key, original);
          }
        });
  }

  private void assertAgreement(String change) {
    String json = sample.toString();
    Throwable refusal = catchThrowable(() -> BudgetPolicy.parse(json));
    // A schema cannot compare two values.
    if (refusal == null
        || !refusal
            .getMessage()
            .matches(".*(not below|bound must be at|(initial tokens|max) must be).*")) {
      assertThat(schema.validate(json, InputFormat.JSON).isEmpty())
          .as("%s, where the parser says %s", change, refusal)
          .isEqualTo(refusal == null);
    }
  }

  private static void eachObject(JsonElement element, Consumer<JsonObject> action) {
    if (element instanceof JsonObject object) {
      action.accept(object);
      object.asMap().values().forEach(child -> eachObject(child, action));
    } else if (element.isJsonArray()) {
      element.getAsJsonArray().forEach(child -> eachObject(child, action));
    }
  }
}
