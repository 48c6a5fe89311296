#include "core/lattice/charge.h"
#include "core/lattice/groups.h"

static void add_charge(const Geometry *geometry, const float *links, bool without_defect,
                       PerLane *charge) {
    FOR_BLOCKS(block, geometry->volume) {
        Floats angles = {0};
        for (size_t site = block.first; site < block.end; site++) {
            if (without_defect && plaquette_on_defect(geometry, site, 0, 1))
                continue;
            Floats first[U1], second[U1], path[2][U1], loop[U1];
            for (size_t mu = 0; mu < 2; mu++) {
                load_cell(U1, links + block.lane, 2 * site + mu, first);
                load_cell(U1, links + block.lane, 2 * site_ahead(geometry, site, mu) + 1 - mu,
                          second);
                group_multiply(U1, path[mu], first, PLAIN, second, PLAIN);
            }
            group_multiply(U1, loop, path[0], PLAIN, path[1], ADJOINT);
            angles += SLEEF_FLOAT(atan2, u35)(loop[1], loop[0]);
        }
        add_to_lanes(charge, block.lane, angles * (float)(M_1_PI / 2));
    }
}

const ChargeKernels PER_ISA(charge_kernels) = {add_charge};
