package io.deadlinebudget.check;

/** A JSON path in a file. */
record Place(String file, String path) {
  Place child(String key) {
    return new Place(file, path + "." + key);
  }

  @Override
  public String toString() {
    return file + " at " + path;
  }
}
