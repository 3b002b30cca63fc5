struct Job {
  unsigned count, gain;
};
