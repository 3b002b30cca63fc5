#include <unistd.h>

#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

void read_declarations(Tour& tour, gpucore_program program) {
  const char* symbol = nullptr;
  uint32_t number = 0;
  gpucore_parameter_info job{sizeof job};
  gpucore_type_info type{sizeof type};
  gpucore_member_info gain{sizeof gain};
  gpucore_variable_info total{sizeof total};
  STEP(gpucore_program_get_kernel_symbol(program, 0, &symbol, &number));
  STEP(gpucore_program_get_parameter(program, 0, 0, &job));
  STEP(gpucore_program_get_type(program, job.declared, &type));
  STEP(gpucore_program_get_member(program, job.declared, 1, &gain));
  STEP(gpucore_program_find_variable(program, "total", &number));
  STEP(gpucore_program_get_variable(program, number, &total));
  require(type.form == GPUCORE_FORM_STRUCT && gain.offset == 4 && total.declared == gain.declared,
          "wrong types");
}

void shipped_types(Tour& tour) {
  const std::string path = testing::TempDir() + "gpucore-tour-" + std::to_string(getpid());
  Opened gpu(tour);
  Program program;
  const char* header = nullptr;
  STEP(gpucore_program_compile_file(GPUCORE_TESTS_DIR "/abuse/kernels/job.cu", "compute_80", nullptr,
                                    program.out()));
  STEP(gpucore_program_get_header(program, 0, &header));
  require(std::strcmp(header, "job.cuh") == 0, "wrong header");
  read_declarations(tour, program);
  STEP(gpucore_program_save(program, path.c_str()));
  STEP(gpucore_module_load_file_cancellable(gpu.context, path.c_str(), patient(), gpu.module.out()));
  unlink(path.c_str());
  STEP(gpucore_module_get_kernel_cancellable(gpu.module, "multiply", patient(), gpu.kernel.out()));

  const gpucore_type word = gpucore_type_of(GPUCORE_KIND_UINT, 4);
  const gpucore_field fields[] = {{"count", 0, word}, {"gain", 4, word}};
  const uint32_t job[] = {6, 7};
  gpucore_type declared;
  STEP(gpucore_type_declare(fields, 2, sizeof job, &declared));
  const gpucore_arg argument = gpucore_arg_value(job, declared);
  const gpucore_launch_config config = grid_of(1, 1);
  Buffer total;
  STEP(gpucore_stream_launch(gpu.stream, gpu.kernel, &config, &argument, 1));
  STEP(gpucore_module_get_variable_as(gpu.module, "total", word, GPUCORE_STRICT_TYPES, total.out()));
  gpu.expect(total, {42});
  gpu.close();
}

TOUR(Types, Leg{"ShippedTypes", shipped_types});

}  // namespace
}  // namespace gpucore::test
