"""What any layer may use: compiling, arrays, packed ids and cached tables."""
