merged: {b: {d: 3}}
