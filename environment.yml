# All that `pip install .` needs, without root: conda env create -f environment.yml
name: feedline
channels: [conda-forge]
dependencies:
  - python>=3.10
  - pip
  - cxx-compiler
  - isa-l  # optional: it inflates gzip twice as fast as zlib
  - libjpeg-turbo
  - libpng
  - simdjson
  - zlib
  - zstd
