/* A treap ordered by offset, in which each node knows the widest gap below it. */
#include "exec/buffers.h"

static buffer *node_at(const buffer_set *set, uint32_t id)
{
    return id ? &set->nodes.at[id - 1] : NULL;
}

/* A hash replaces the treap's random priority, so that every run builds the same tree. */
static uint32_t priority(uint32_t id)
{
    id *= 0x9E3779B1U;
    id = (id ^ id >> 15) * 0x85EBCA6BU;
    return id ^ id >> 13;
}

static size_t widest(size_t a, size_t b, size_t c)
{
    return a > b && a > c ? a : b > c ? b : c;
}

static uint32_t summarise(const buffer_set *set, uint32_t id)
{
    buffer *node = node_at(set, id);
    const buffer *left = node_at(set, node->left), *right = node_at(set, node->right);
    node->lowest = left ? left->lowest : node->offset;
    node->highest = right ? right->highest : node->end;
    node->widest_gap = left ? widest(0, left->widest_gap, node->offset - left->highest) : 0;
    if (right)
        node->widest_gap = widest(node->widest_gap, right->widest_gap, right->lowest - node->end);
    return id;
}

/* All of `low` lies below all of `high`. */
static uint32_t merge(const buffer_set *set, uint32_t low, uint32_t high)
{
    if (!low || !high)
        return low ? low : high;
    if (priority(low) > priority(high)) {
        node_at(set, low)->right = merge(set, node_at(set, low)->right, high);
        return summarise(set, low);
    }
    node_at(set, high)->left = merge(set, low, node_at(set, high)->left);
    return summarise(set, high);
}

/* `low` gets the buffers below `offset`. */
static void split(const buffer_set *set, uint32_t id, size_t offset, uint32_t *low, uint32_t *high)
{
    buffer *node = node_at(set, id);
    if (!node) {
        *low = *high = 0;
    } else if (node->offset < offset) {
        split(set, node->right, offset, &node->right, high);
        *low = summarise(set, id);
    } else {
        split(set, node->left, offset, low, &node->left);
        *high = summarise(set, id);
    }
}

size_t buffers_first_fit(const buffer_set *set, size_t length)
{
    size_t free_from = 0;
    for (const buffer *node = node_at(set, set->root); node && node->lowest - free_from < length;) {
        const buffer *left = node_at(set, node->left);
        if (left && (left->widest_gap >= length || node->offset - left->highest >= length)) {
            node = left;
        } else {
            free_from = node->end;
            node = node_at(set, node->right);
        }
    }
    return free_from;
}

/* Returns the subtree with the buffer. */
static uint32_t insert(const buffer_set *set, uint32_t id, uint32_t added)
{
    buffer *node = node_at(set, id), *fresh = &set->nodes.at[added - 1];
    if (!node || priority(added) > priority(id)) {
        split(set, id, fresh->offset, &fresh->left, &fresh->right);
        return summarise(set, added);
    }
    uint32_t *child = fresh->offset < node->offset ? &node->left : &node->right;
    *child = insert(set, *child, added);
    return summarise(set, id);
}

bool buffers_add(pf_ctx *cx, buffer_set *set, size_t offset, size_t size, size_t length)
{
    uint32_t id = set->first_unused;
    if (id)
        set->first_unused = node_at(set, id)->left;
    else if (PUSH(cx, set->nodes, (buffer){0}))
        id = (uint32_t)set->nodes.len;
    else
        return false;
    set->nodes.at[id - 1] = (buffer){offset, offset + length, size, 1};
    set->root = insert(set, set->root, id);
    return true;
}

buffer *buffers_find(const buffer_set *set, size_t offset)
{
    buffer *node = node_at(set, set->root);
    while (node && node->offset != offset)
        node = node_at(set, offset < node->offset ? node->left : node->right);
    return node;
}

/* Returns the subtree without the buffer. */
static uint32_t remove_from(buffer_set *set, uint32_t id, size_t offset)
{
    buffer *node = node_at(set, id);
    if (node->offset != offset) {
        uint32_t *child = offset < node->offset ? &node->left : &node->right;
        *child = remove_from(set, *child, offset);
        return summarise(set, id);
    }
    uint32_t rest = merge(set, node->left, node->right);
    node->left = set->first_unused;
    set->first_unused = id;
    return rest;
}

void buffers_remove(buffer_set *set, size_t offset)
{
    set->root = remove_from(set, set->root, offset);
}

void buffers_clear(buffer_set *set)
{
    set->nodes.len = set->root = set->first_unused = 0;
}
