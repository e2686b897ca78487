package io.deadlinebudget.internal.json;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NamesTest {
  private static final List<String> KNOWN =
      List.of("shop.Store/GetItems", "shop.Store/GetItem", "shop.Store/PutItem", "shop.Store");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "shop.Store/getItem",
        "Store/GetItem",
        "shop.Store.GetItem",
        "shop.Store/GetIten",
        "shop.Store/GetItme",
        "/shop.Store/GetItem",
        "GetItem"
      })
  void aMisspeltNameFindsTheOneThatWasMeant(String written) {
    assertThat(Names.nearest(written, KNOWN)).contains("shop.Store/GetItem");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "payments", "billing.Invoices/List"})
  void anUnrelatedNameFindsNothing(String written) {
    assertThat(Names.nearest(written, KNOWN)).isEmpty();
  }
}
