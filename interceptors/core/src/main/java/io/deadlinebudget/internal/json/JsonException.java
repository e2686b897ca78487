package io.deadlinebudget.internal.json;

/** A fault at one place in a document. The public loaders catch it, and name the document. */
public final class JsonException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String path;

  /** Both texts must be {@link Printable} already. */
  public JsonException(String path, String problem) {
    super("at " + path + ": " + problem);
    this.path = path;
  }

  /** The JSON path of the fault; {@code $} is the root. */
  public String path() {
    return path;
  }

  /** The message for users, about a document such as {@code policy orders.json}. */
  public String messageAbout(String document) {
    return "Bad " + document + " " + getMessage();
  }
}
