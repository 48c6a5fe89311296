#include "core/lattice/geometry.h"

bool geometry_open(Geometry *geometry, const Sizes *shape, size_t defect_size, Arena *arena,
                   Error *err) {
    const size_t dimensions = shape->count, time = dimensions - 1;
    *geometry = (Geometry){dimensions, 1};
    for (size_t mu = dimensions; mu-- > 0;) {
        geometry->extent[mu] = shape->values[mu];
        geometry->stride[mu] = geometry->volume;
        geometry->volume *= shape->values[mu];
    }
    uint32_t *neighbour = geometry->neighbours =
        NEW(arena, uint32_t, 2 * dimensions * geometry->volume);
    geometry->checkerboard = NEW(arena, uint32_t, geometry->volume);
    geometry->on_defect = NEW(arena, bool, geometry->volume);
    size_t listed[2] = {0, (geometry->volume + 1) / 2};
    for (size_t site = 0; site < geometry->volume; site++) {
        size_t parity = 0;
        bool on_defect = true;
        for (size_t mu = 0; mu < dimensions; mu++) {
            const size_t x = site_coordinate(geometry, site, mu), last = geometry->extent[mu] - 1,
                         stride = geometry->stride[mu];
            *neighbour++ = (uint32_t)(x == last ? site - last * stride : site + stride);
            *neighbour++ = (uint32_t)(x == 0 ? site + last * stride : site - stride);
            parity ^= x & 1;
            on_defect &= mu == time ? x == last : x < defect_size;
        }
        geometry->checkerboard[listed[parity]++] = (uint32_t)site;
        geometry->on_defect[site] = on_defect;
    }
    return true;
}
