package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.BudgetPolicy.ALL;

import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.internal.lookup.ServiceNames;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.util.regex.Pattern;

/** Checks the names in a policy, from a file or from code. Each method returns the name. */
final class PolicyNames {
  private static final Pattern SERVICE_OR_METHOD = Pattern.compile("[\\w-][\\w.-]*(/[\\w-]+)?");

  private static final Pattern ROUTE = Pattern.compile("[A-Z]+ /\\S*");

  private PolicyNames() {}

  static String service(String name) {
    return check(ServiceNames.isValid(name), "service name", ServiceNames.RULE, name);
  }

  static String serviceOrMethod(String name) {
    return check(isServiceOrMethod(name), "name", "pkg.Service or pkg.Service/Method", name);
  }

  static String method(String name) {
    return check(
        isServiceOrMethod(name) && name.contains("/"), "a call", "pkg.Service/Method", name);
  }

  static String hop(Section section, String name) {
    return section.holdsMethods()
        ? check(
            name.equals(ALL) || isServiceOrMethod(name),
            "unless it is *, a name",
            "pkg.Service or pkg.Service/Method",
            name)
        : check(
            !name.isEmpty() && name.equals(name.strip()),
            "name",
            "some text with no spaces round it",
            name);
  }

  /** The name of something that can have admission. */
  static String admitted(String name) {
    return check(
        name.equals(ALL) || isServiceOrMethod(name) || ROUTE.matcher(name).matches(),
        "unless it is * or a route such as GET /orders, a name",
        "pkg.Service or pkg.Service/Method",
        name);
  }

  /** The name of something that makes calls: one inbound method, or one entry. */
  static String handler(Section section, String name) {
    boolean makesCalls =
        section == Section.INBOUND ? name.contains("/") : section == Section.ENTRIES;
    return check(
        makesCalls && !name.equals(ALL),
        "a name with calls",
        "one inbound method or one entry",
        name);
  }

  private static boolean isServiceOrMethod(String name) {
    return SERVICE_OR_METHOD.matcher(name).matches();
  }

  private static String check(boolean holds, String what, String allowed, String name) {
    Checks.require(holds, what, allowed, Printable.value(name));
    return name;
  }
}
