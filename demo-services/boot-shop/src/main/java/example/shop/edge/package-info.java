/** The HTTP edge, where a request gets its deadline. */
@NullMarked
package example.shop.edge;

import org.jspecify.annotations.NullMarked;
