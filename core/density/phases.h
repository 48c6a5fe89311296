/* Whether a family has two phases, and whether its chains can tell their weights. */
#pragma once

#include "core/density/probe.h"

/* `probe` is open on a model of one part, fitted to `batch`, whose sites' evidence is filled. */
bool phases_examine(Probe *probe, const Batch *batch, size_t family, FamilyEvidence *evidence,
                    Error *err) MUST_CHECK;
