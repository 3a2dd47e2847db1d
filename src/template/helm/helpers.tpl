{{/* A chart's calls to random functions come here, as the function's name and its arguments. kubeplan may know the
     result already. If not, Helm's own function makes one up, and kubeplan is told. */}}
{{- define "kubeplan.make" -}}
  {{- $result := include "kubeplan.ask" (dict "call" .) -}}
  {{- if not $result -}}
    {{- $result = include (print "kubeplan." (first .)) (rest .) -}}
    {{- $_ := include "kubeplan.ask" (dict "made" $result) -}}
  {{- end -}}
  {{- $result -}}
{{- end -}}

{{- define "kubeplan.tpl" -}}
  {{- $text := first . -}}
  {{- if contains "{{" $text -}}
    {{- if regexMatch (include "kubeplan.rewritten" .) $text -}}
      {{- $text = include "kubeplan.ask" (dict "rewrite" $text) -}}
    {{- end -}}
  {{- end -}}
  {{- tpl $text (last .) -}}
{{- end -}}

{{- define "kubeplan.values" -}}
  {{- $all := list -}}
  {{- range first . }}{{ $all = append $all . }}{{ end -}}
  {{- toJson $all -}}
{{- end -}}

{{/* A message to kubeplan is the name in a `lookup`, or the names in several. */}}
{{- define "kubeplan.online" -}}
  {{- $text := toJson . | b64enc | replace "/" "_" | replace "+" "-" -}}
  {{- range $start := untilStep 0 (len $text) 30000 -}}
    {{- $end := add $start 30000 | int -}}
    {{- $name := print (ternary "last." "part." (ge $end (len $text))) (substr $start $end $text) -}}
    {{- (lookup "helm.kubeplan.dev/v1" "Message" "" $name).text -}}
  {{- end -}}
{{- end -}}

{{/* A preview finds what is random by rendering twice. That misses the time, may miss a small number or a short text,
     and finds a text with punctuation in other pieces each time. So those are the same in every rendering. */}}
{{- define "kubeplan.offline" -}}
  {{- if .rewrite -}}
    {{- regexReplaceAll `([{(|]|\s)now(\s*[-}|)])` .rewrite "${1}(toDate `2006` `2000`)${2}" -}}
  {{- else if not .call -}}
  {{- else if eq (first .call) "now" -}}
    2000-01-01T00:00:00Z
  {{- else if eq (first .call) "randInt" -}}
    {{- index .call 1 -}}
  {{- else if hasPrefix "rand" (first .call) -}}
    {{- $length := int (index .call 1) -}}
    {{- $sample := get (dict "randAlpha" "aB" "randNumeric" "12") (first .call) | default "aB3" -}}
    {{- $text := repeat $length $sample | trunc $length -}}
    {{- ternary (b64enc $text) $text (eq (first .call) "randBytes") -}}
  {{- end -}}
{{- end -}}
