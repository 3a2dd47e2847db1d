apiVersion: kubeplan.dev/v1
kind: Template
metadata: {name: team}
spec:
  vars:
    opens: {default: "09:00"}
    sign: {default: Welcome}
---
apiVersion: town.example.com/v1
kind: Timetable
metadata:
  name: ${{ set.name }}
spec:
  opens: ${{ vars.opens }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sign}
data:
  text: ${{ vars.sign }}
