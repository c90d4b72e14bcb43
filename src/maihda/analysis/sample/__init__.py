"""Who was analysed: the sample's accounting, Table 1, missing data and the weights."""
