"""From a CSV file to a verdict, and to a saved model that labels new rows."""

import polars as pl
from sklearn.datasets import load_wine

import graphworth as gw

wine = load_wine()
table = pl.DataFrame(wine.data, schema=wine.feature_names).with_columns(grower=wine.target)
table.write_csv("wine.csv")

result = gw.audit("wine.csv", target="grower", out="runs/wine")
print(result.sentence)

result.best_estimator().save("wine-model")
print(gw.load_model("wine-model").predict(table.drop("grower").head(3)))
