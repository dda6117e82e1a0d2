report_sources += files(
  'attendance.c', 'awaited.c', 'gpus.c', 'groups.c', 'keepsakes.c', 'listing.c', 'parcel.c',
  'places.c', 'rank_exchanges.c', 'rank_places.c', 'remarks.c', 'rounds.c', 'rules/exposure.c',
  'rules/late_work.c', 'spreads.c', 'stages.c', 'summarize.c', 'transfers.c', 'verdicts.c',
)
