/* The `stress` command, which tests Packmin's own header and library. */
#include "lib/stress/campaign.h"

int main(int argc, char **argv) {
  static stress_case cases[MOST_CASES];
  return stress_command(cases, stress_matrix(cases), argc, argv);
}
