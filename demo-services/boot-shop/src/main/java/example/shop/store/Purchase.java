package example.shop.store;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;

/** One row of the table in {@code schema.sql}. */
@Entity
class Purchase {
  @Id long id;
  String item = "";
}
