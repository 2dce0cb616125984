/* Tables of boxes, polygons, and YOLO's predictions. */
#include "cpu/reference/box_math.h"

#include <math.h>

void pfk_box_table_add(pfk_box_table *table, const float *box, float pixel)
{
    for (int i = 0; i < 4; i++)
        table->sides[i][table->count] = box[i];
    table->areas[table->count++] = pfk_box_area(box, pixel);
}

/* This is pfk_box_overlap without branches, so that the compiler vectorises it. */
bool pfk_box_table_clears(const pfk_box_table *table, const float *a, float pixel, float threshold)
{
    enum { AT_ONCE = 32 };
    float area = pfk_box_area(a, pixel);
    int disjoint_passes = 0 <= threshold, all_pass = 1;
    for (int first = 0; first < table->count && all_pass; first += AT_ONCE) {
        int end = first + AT_ONCE < table->count ? first + AT_ONCE : table->count;
        for (int i = first; i < end; i++) {
            float b[] = {table->sides[0][i], table->sides[1][i], table->sides[2][i], table->sides[3][i]};
            int disjoint = (b[0] > a[2]) | (b[2] < a[0]) | (b[1] > a[3]) | (b[3] < a[1]);
            float shared = shared_side(a, b, 0, pixel) * shared_side(a, b, 1, pixel);
            int passes = shared / (area + table->areas[i] - shared) <= threshold;
            all_pass &= (disjoint & disjoint_passes) | (~disjoint & passes);
        }
    }
    return all_pass;
}

typedef struct {
    double x, y;
} point;

/* A cut at most doubles the corners, and a polygon is cut three times. */
typedef struct {
    int count;
    point at[8 * PFK_POLYGON_CORNERS];
} polygon;

static void read_polygon(const float *coordinates, int corners, polygon *shape)
{
    shape->count = corners;
    for (int i = 0; i < corners; i++)
        shape->at[i] = (point){coordinates[2 * i], coordinates[2 * i + 1]};
}

/* Twice a triangle's area, with the sign of its direction. */
static double turn(point a, point b, point c)
{
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static double signed_area(const polygon *shape)
{
    double sum = 0;
    for (int i = 2; i < shape->count; i++)
        sum += turn(shape->at[0], shape->at[i - 1], shape->at[i]);
    return sum / 2;
}

/* Keeps what lies on the side of the line that `direction` names. */
static void cut(const polygon *shape, point from, point to, double direction, polygon *rest)
{
    rest->count = 0;
    for (int i = 0; i < shape->count; i++) {
        point p = shape->at[i], q = shape->at[(i + 1) % shape->count];
        double p_depth = direction * turn(from, to, p), q_depth = direction * turn(from, to, q);
        if (p_depth > 0)
            rest->at[rest->count++] = p;
        if ((p_depth > 0) != (q_depth > 0)) {
            double along = p_depth / (p_depth - q_depth);
            rest->at[rest->count++] = (point){p.x + along * (q.x - p.x), p.y + along * (q.y - p.y)};
        }
    }
}

/* b is a signed sum of triangles that fan out from its first corner, so neither polygon need be convex. */
float pfk_polygon_overlap(const float *a, const float *b, int corners)
{
    polygon subject, fan, part, smaller;
    read_polygon(a, corners, &subject);
    read_polygon(b, corners, &fan);
    double shared = 0;
    for (int i = 2; i < corners; i++) {
        double direction = copysign(1, turn(fan.at[0], fan.at[i - 1], fan.at[i]));
        cut(&subject, fan.at[0], fan.at[i - 1], direction, &part);
        cut(&part, fan.at[i - 1], fan.at[i], direction, &smaller);
        cut(&smaller, fan.at[i], fan.at[0], direction, &part);
        shared += direction * signed_area(&part);
    }
    double a_area = fabs(signed_area(&subject)), b_area = fabs(signed_area(&fan));
    return a_area == 0 || b_area == 0 ? 0 : (float)(fabs(shared) / (a_area + b_area - fabs(shared)));
}

void pfk_ref_yolo_anchor(const pfk_ref_yolo *yolo, int64_t anchor, const float *x, const float *image_size,
                         float *boxes, float *scores)
{
    int64_t cells = yolo->height * yolo->width;
    for (int64_t cell = 0, row = anchor * cells; cell < cells; cell++, row++) {
        pfk_yolo_prediction prediction = pfk_yolo_predict(yolo, x, anchor, cell);
        pfk_yolo_box(yolo, &prediction, image_size, boxes + 4 * row);
        for (int64_t label = 0; label < yolo->classes; label++)
            scores[row * yolo->classes + label] = pfk_yolo_score(yolo, &prediction, label);
    }
}
