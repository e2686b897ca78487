package io.deadlinebudget.policy;

/** Whether the library acts on its decisions. */
public enum Mode {
  /** Calls are cut, refused and shed as the policies say. This is the default. */
  ENFORCE,

  /**
   * No call's deadline, attempts or outcome changes. The listener hears what would have been cut,
   * refused or shed.
   */
  OBSERVE
}
