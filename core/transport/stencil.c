#include "core/transport/stencil.h"

#include "core/base/numeric.h"

typedef struct {
    size_t step[MAX_DIMENSIONS];
} Offset;

size_t stencil_offsets(size_t dimensions, size_t radius) {
    return (size_t)lround(pow((double)(2 * radius + 1), (double)dimensions));
}

static size_t volume_of(const Sizes *shape) {
    size_t volume = 1;
    for (size_t mu = 0; mu < shape->count; mu++)
        volume *= shape->values[mu];
    return volume;
}

Sizes pooled_shape(Sizes shape) {
    for (size_t mu = 0; mu < shape.count; mu++)
        shape.values[mu] /= 2;
    return shape;
}

/* The index-th offset of the cube, as steps ahead. Its key counts how often each distance occurs,
 * so it is the same throughout a shell, and rises with the largest distance. */
static size_t offset_key(const Sizes *shape, size_t radius, size_t index, Offset *offset) {
    size_t key = 0;
    for (size_t mu = 0; mu < shape->count; mu++, index /= 2 * radius + 1) {
        const size_t place = index % (2 * radius + 1), extent = shape->values[mu],
                     distance = max_size(place, radius) - min_size(place, radius);
        offset->step[mu] = (place + radius * (extent - 1)) % extent;
        key += distance ? (size_t)1 << 3 * distance : 0;
    }
    return key;
}

static uint32_t shifted_site(const Sizes *shape, size_t site, const Offset *offset) {
    size_t moved = 0;
    for (size_t mu = shape->count, stride = 1; mu--; stride *= shape->values[mu])
        moved += (site / stride + offset->step[mu]) % shape->values[mu] * stride;
    return (uint32_t)moved;
}

bool stencil_open(Stencil *stencil, const Sizes *shape, size_t radius, Arena *arena, Error *err) {
    const size_t cube = stencil_offsets(shape->count, radius);
    Offset offsets[MAX_OFFSETS];
    size_t count = 0;
    *stencil = (Stencil){volume_of(shape), .mirror = stencil};
    for (size_t shell_key = 0, next; shell_key != SIZE_MAX; shell_key = next) {
        size_t members = 0;
        next = SIZE_MAX;
        for (size_t i = 0; i < cube; i++) {
            Offset offset;
            const size_t key = offset_key(shape, radius, i, &offset);
            next = key > shell_key ? min_size(next, key) : next;
            members += key == shell_key;
            if (key == shell_key && (!key || shifted_site(shape, 0, &offset)))
                offsets[count++] = offset;
        }
        stencil->scale[stencil->shells++] = 1 / sqrtf((float)members);
        stencil->first[stencil->shells] = count;
    }
    stencil->table = NEW(arena, uint32_t, stencil->sites * count);
    for (size_t site = 0; site < stencil->sites; site++)
        for (size_t i = 0; i < count; i++)
            stencil->table[site * count + i] = shifted_site(shape, site, &offsets[i]);
    return true;
}

bool stencil_open_pooling(Stencil *pooling, const Sizes *shape, Arena *arena, Error *err) {
    const size_t volume = volume_of(shape), block = (size_t)1 << shape->count;
    const float scale = 1 / sqrtf((float)block);
    Stencil *back = NEW(arena, Stencil, 1);
    *pooling =
        (Stencil){volume / block, 1, {0, block}, {scale}, NEW(arena, uint32_t, volume), back};
    *back = (Stencil){volume, 1, {0, 1}, {scale}, NEW(arena, uint32_t, volume), pooling};
    for (size_t site = 0; site < volume; site++) {
        size_t coarse = 0, corner = 0;
        for (size_t mu = shape->count, rest = site, stride = 1; mu--; rest /= shape->values[mu]) {
            coarse += rest % shape->values[mu] / 2 * stride;
            corner = 2 * corner + rest % 2;
            stride *= shape->values[mu] / 2;
        }
        pooling->table[coarse * block + corner] = (uint32_t)site;
        back->table[site] = (uint32_t)coarse;
    }
    return true;
}
