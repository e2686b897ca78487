package io.deadlinebudget.internal.retry;

import io.deadlinebudget.internal.Descriptions;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;

/** What a call's earlier attempts failed with, which a timeout would otherwise hide. */
record History(List<String> notes) {
  static final History EMPTY = new History(List.of());

  private static final int MOST_NOTES = 4;
  private static final int MOST_CHARS = 200;

  History with(int attempt, Status status) {
    if (notes.size() == MOST_NOTES) {
      return this;
    }
    String text = status.getDescription() == null ? "" : ": " + status.getDescription();
    String shown = Descriptions.oneLine(text.substring(0, Math.min(text.length(), MOST_CHARS)));
    List<String> longer = new ArrayList<>(notes);
    longer.add("attempt " + attempt + " failed with " + status.getCode() + shown);
    return new History(longer);
  }

  Status addTo(Status status) {
    if (notes.isEmpty()) {
      return status;
    }
    String own = status.getDescription() == null ? "" : status.getDescription() + "; ";
    return status.withDescription(own + String.join("; ", notes));
  }
}
