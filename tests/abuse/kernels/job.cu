#include "job.cuh"

__device__ unsigned total;

extern "C" __global__ void multiply(Job job) { total = job.count * job.gain; }
