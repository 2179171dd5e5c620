"""The formats of posterior draws.

- `traces`: draws in memory, with their names and iteration numbers.
- `coda`: reads and writes CODA files.
- `exporting`: writes CSV and NetCDF.
- `runfile`: reads and writes saved runs.
- `migrations`: upgrades saved runs of earlier versions.
- `provenance`: how a saved run recognises its input files.
"""
