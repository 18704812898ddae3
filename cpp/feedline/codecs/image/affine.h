// Affine maps of the plane. Pixel (y, x) covers the square from (x, y) to (x + 1, y + 1).
#pragma once

#include "feedline/codecs/image/pixels.h"

namespace feedline {

struct Point {
  double x = 0;
  double y = 0;
};

// (x, y) to (xx * x + xy * y + x0, yx * x + yy * y + y0).
struct Affine {
  Point operator()(Point p) const { return {xx * p.x + xy * p.y + x0, yx * p.x + yy * p.y + y0}; }
  Affine inverse() const;

  double xx = 1;
  double xy = 0;
  double x0 = 0;
  double yx = 0;
  double yy = 1;
  double y0 = 0;
};

// A change of an image about its centre, in the terms of torchvision's `affine`.
struct Distortion {
  // The map from a place in the result to the place in the image that it shows.
  Affine to_source(Size size) const;

  double degrees = 0;  // clockwise
  Point shift = {};    // in pixels
  double scale = 1;
  Point shear = {};  // in degrees
};

}  // namespace feedline
