"""Do friendships tell us anything about who leaves, beyond each person's own columns?"""

import numpy as np
import polars as pl

import graphworth as gw

rng = np.random.default_rng(1)
names = np.array([f"person {number}" for number in range(1000)])
complaints, tenure = rng.normal(size=(2, 1000))
friend = rng.permutation(1000)
leaves = complaints[friend] - tenure + 0.5 * rng.normal(size=1000) > 0

people = pl.DataFrame({"name": names, "complaints": complaints, "tenure": tenure, "leaves": leaves})
friendships = pl.DataFrame({"source": names[friend], "target": names})

result = gw.audit(people, target="leaves", id="name", edges=friendships)
print(result.sentence)
print("Over the same models with random edges:", round(result.controls.over_rewired.mean, 3))
