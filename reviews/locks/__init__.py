"""An issue's lock: claims, the fence, lost runs, and attempts that keep failing."""
