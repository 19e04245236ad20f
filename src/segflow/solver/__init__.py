"""The one place that talks to HiGHS: options, hand-off, scaling, statuses and the certificate."""
