"""What any layer may use: compiling, arrays, packed ids, cached tables and tuning."""
