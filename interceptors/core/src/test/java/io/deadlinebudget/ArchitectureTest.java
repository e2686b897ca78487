package io.deadlinebudget;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.deadlinebudget.event.BudgetListener;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CORE =
      new ClassFileImporter()
          .importUrl(DeadlineBudgets.class.getProtectionDomain().getCodeSource().getLocation());

  /** The packages that decide. They are handed the time and the randomness. */
  private static final String[] DECISIONS = {
    "..internal.retry", "..internal.admission", "..internal.steering", "..internal.stats"
  };

  @Test
  void packagesHaveNoCycles() {
    slices().matching("io.(**)").should().beFreeOfCycles().check(CORE);
  }

  @Test
  void valuesKnowNothingOfTheImplementation() {
    noClasses()
        .that()
        .resideInAnyPackage("..policy", "..config", "..event")
        .should()
        .dependOnClassesThat()
        .haveNameMatching("io\\.deadlinebudget\\.([A-Z]|spi|internal\\.(?!json|lookup)).*")
        .check(CORE);
  }

  @Test
  void onlyThePublicApiOfGrpcAndGsonIsUsed() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideOutsideOfPackages(
            "io.deadlinebudget..",
            "java..",
            "io.grpc",
            "com.google.gson",
            "com.google.gson.stream",
            "org.jspecify..",
            "com.google.errorprone.annotations.concurrent",
            "")
        .orShould()
        .dependOnClassesThat()
        .areAnnotatedWith("io.grpc.Internal")
        .check(CORE);
  }

  @Test
  void decisionsAreFreeOfCallsAndClocks() {
    noClasses()
        .that()
        .resideInAnyPackage(DECISIONS)
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "io\\.grpc\\.(?!Status).*|.*\\.(Service|ActiveHop|Threads|ThreadLocalRandom|Random)")
        .orShould()
        .callMethod(System.class, "nanoTime")
        .orShould()
        .callMethod(Math.class, "random")
        .check(CORE);
  }

  @Test
  void onlyTheGrpcPackagesAndTheFrontDoorKnowOfCalls() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.deadlinebudget", "..internal.grpc..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching("io\\.grpc\\.(Server|Client|Call|Channel|ManagedChannel|LoadBalancer).*")
        .check(CORE);
  }

  @Test
  void thePublicTypesAreFewAndShowNothingInternal() {
    List<JavaClass> api =
        CORE.stream()
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC) && !isInternal(type))
            .toList();

    assertThat(api.stream().filter(JavaClass::isTopLevelClass)).hasSizeLessThan(35);
    assertThat(api.stream().flatMap(type -> type.getCodeUnits().stream()))
        .filteredOn(unit -> unit.getModifiers().contains(JavaModifier.PUBLIC))
        .flatExtracting(JavaCodeUnit::getAllInvolvedRawTypes)
        .noneMatch(ArchitectureTest::isInternal);
  }

  @Test
  void everyListenerMethodHasADefault() {
    assertThat(BudgetListener.class.getMethods()).allMatch(java.lang.reflect.Method::isDefault);
  }

  private static boolean isInternal(JavaClass type) {
    return type.getPackageName().startsWith("io.deadlinebudget.internal");
  }
}
