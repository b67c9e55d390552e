"""Spia's tables as they are today, one module for each area. The migrations say how they came to be."""

from sqlalchemy import MetaData

SCHEMA = "spia"
metadata = MetaData(schema=SCHEMA)
