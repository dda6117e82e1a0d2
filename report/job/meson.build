report_sources += files(
  'attendance.c', 'awaited.c', 'gpus.c', 'listing.c', 'places.c', 'summarize.c', 'rank_exchanges.c',
  'rank_places.c', 'remarks.c', 'rounds.c', 'rules/exposure.c', 'rules/late_work.c', 'spreads.c', 'stages.c',
  'transfers.c', 'verdicts.c',
)
report_sources += files('groups.c', 'keepsakes.c', 'parcel.c')
