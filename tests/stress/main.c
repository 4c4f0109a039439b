/* The stress tester, aimed at Packmin itself. */
#include "tests/stress/campaign.h"
#include "tests/stress/matrix.h"
#include "tests/stress/schedule.h"

int main(int argc, char **argv) {
  static stress_case cases[MOST_CASES];
  return stress_command(cases, stress_matrix(cases), argc, argv);
}
