/* Estimates of the memory that jobs take, for the kinds whose memory follows their input. */
#pragma once

#include "api/jobs/source.h"
#include "core/sampler/anneal.h"
#include "core/sampler/sample.h"

MemoryNeed training_memory(double values, size_t fits);
MemoryNeed sampling_memory(const SamplePlan *plan);
MemoryNeed annealing_memory(const AnnealPlan *plan);
