/* The loop that the CPU device's saxpy is held against. */
__attribute__((visibility("default"))) void plain_saxpy(float* y, const float* x, float a, int n) {
  for (int i = 0; i < n; ++i) y[i] += a * x[i];
}
