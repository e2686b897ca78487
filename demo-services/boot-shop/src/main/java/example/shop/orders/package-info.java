/** A gRPC service that calls the store over gRPC, and a carrier over HTTP. */
@NullMarked
package example.shop.orders;

import org.jspecify.annotations.NullMarked;
