/** A gRPC service on JPA and PostgreSQL. */
@NullMarked
package example.shop.store;

import org.jspecify.annotations.NullMarked;
