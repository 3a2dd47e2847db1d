{apiVersion: v1, kind: Namespace, metadata: {name: town}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: town-bakery}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: town-library}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: timetables.town.example.com
spec:
  group: town.example.com
  scope: Namespaced
  names: {kind: Timetable, plural: timetables}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                opens: {type: string}
