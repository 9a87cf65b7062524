"""Reads a JSON list of fixes, each a user, time, lat and lon; prints trackintel's CPU microseconds a fix."""

import json
import sys
import time

import geopandas as gpd
import pandas as pd
import trackintel

users, times, lats, lons = zip(*json.load(sys.stdin), strict=True)
columns = {"user_id": users, "tracked_at": pd.to_datetime(times, unit="s", utc=True)}
frame = gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(lons, lats), crs=4326).rename_axis("id")
began = time.process_time()
trackintel.Positionfixes(frame).generate_staypoints(dist_threshold=100, time_threshold=8, gap_threshold=240)
print((time.process_time() - began) * 1e6 / len(users))
