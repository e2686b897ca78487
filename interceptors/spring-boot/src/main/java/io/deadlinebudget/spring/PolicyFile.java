package io.deadlinebudget.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.spring.BudgetProperties.PolicyProperties;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.boot.io.ApplicationResourceLoader;
import org.springframework.core.io.Resource;

/** Applies the policy file that the properties name, and follows it until the application stops. */
final class PolicyFile implements Closeable {
  private static final Property AT = Property.ROOT.child("policy");

  private final PolicyProperties set;
  private final List<Closeable> followers = new CopyOnWriteArrayList<>();

  PolicyFile(PolicyProperties set, PropertyWarnings warnings) {
    this.set = set;
    if (set.follow() && set.file() == null) {
      warnings.add(AT.child("follow"), AT.child("file").name() + " is not set");
    }
  }

  void applyTo(DeadlineBudgets budgets) {
    String location = set.file();
    if (location == null) {
      return;
    }
    Resource file = ApplicationResourceLoader.get().getResource(location);
    try {
      if (!set.follow() || !file.exists()) {
        budgets.update(
            file.isFile()
                ? BudgetPolicy.read(file.getFilePath())
                : BudgetPolicy.parse(file.getContentAsString(UTF_8)));
      } else if (file.isFile()) {
        followers.add(budgets.follow(file.getFilePath()));
      } else {
        throw AT.child("follow").refuse(true, location + " is not in the file system");
      }
    } catch (IOException e) {
      throw AT.child("file").refuse(location, "it cannot be read: " + e);
    } catch (IllegalArgumentException e) {
      throw AT.child("file").refuse(location, String.valueOf(e.getMessage()));
    }
  }

  @Override
  public void close() throws IOException {
    for (Closeable follower : followers) {
      follower.close();
    }
  }
}
