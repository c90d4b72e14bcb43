"""The figures. Shape and lightness carry every distinction, so they read in greyscale."""
