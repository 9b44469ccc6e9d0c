nanobind_add_module(
  _neat NOMINSIZE
  bindings.cc breeder.cc crossover.cc genome.cc genome_file.cc mutation.cc network.cc params.cc population.cc
  population_file.cc species.cc text.cc)
install(TARGETS _neat DESTINATION neatmp)

# fuzz/run builds these. Listing them here puts them into compile_commands.json, for clang-tidy.
add_library(neat_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/genome.cc fuzz/params.cc)
