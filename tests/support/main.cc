#include <gmock/gmock.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // The same cases on every run, unless RC_PARAMS asks for others.
  setenv("RC_PARAMS", "seed=1", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
