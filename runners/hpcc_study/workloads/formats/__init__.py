"""Readers for the outputs of programs that ran elsewhere."""

from hpcc_study.workloads.formats.base import Format
from hpcc_study.workloads.formats.described import HpcgFormat, NpbFormat, OsuFormat
from hpcc_study.workloads.formats.hpcc import HpccFormat

FORMATS: dict[str, Format] = {f.name: f for f in (HpccFormat(), NpbFormat(), HpcgFormat(), OsuFormat())}
