import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Reads one record a line with another product's decoder, and prints what that has understood.
 *
 * <p>Usage: Decode connect, or Decode FLINK_FORMAT ROW_TYPE [OPTION=VALUE...]
 */
final class Decode {
    private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    private Decode() {}

    public static void main(String[] arguments) throws Exception {
        List<byte[]> records = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                .lines()
                .map(line -> line.isEmpty() ? null : line.getBytes(StandardCharsets.UTF_8))
                .toList();
        if (arguments[0].equals("connect")) {
            withConnect(records);
        } else {
            withFlink(arguments, records);
        }
    }

    private static void withConnect(List<byte[]> records) {
        try (JsonConverter converter = new JsonConverter()) {
            converter.configure(Map.of(), false);
            for (byte[] record : records) {
                var data = converter.toConnectData("topic", record);
                if (record == null) {
                    OUT.println();
                } else {
                    ConnectSchema.validateValue(data.schema(), data.value());
                    byte[] again = converter.fromConnectData("topic", data.schema(), data.value());
                    OUT.println(new String(again, StandardCharsets.UTF_8));
                }
            }
        }
    }

    private static void withFlink(String[] arguments, List<byte[]> records) throws Exception {
        ClassLoader loader = Decode.class.getClassLoader();
        RowType type = (RowType) LogicalTypeParser.parse(arguments[1], loader);
        Configuration options = new Configuration();
        for (String option : List.of(arguments).subList(2, arguments.length)) {
            options.setString(option.split("=")[0], option.split("=")[1]);
        }

        // The decoders ask the planner only for type information, which they hand back unused.
        var planner = (DynamicTableSource.Context) Proxy.newProxyInstance(
                loader, new Class<?>[] {DynamicTableSource.Context.class},
                (proxy, method, values) -> Types.GENERIC(RowData.class));
        var decoder = FactoryUtil.discoverFactory(loader, DeserializationFormatFactory.class, arguments[0])
                .createDecodingFormat(null, options)
                .createRuntimeDecoder(planner, TypeConversions.fromLogicalToDataType(type));
        List<RowData> rows = new ArrayList<>();
        decoder.open(null);
        for (byte[] record : records) {
            decoder.deserialize(record, new ListCollector<>(rows));
        }
        for (RowData row : rows) {
            OUT.println(row.getRowKind().shortString() + " " + show(type, row));
        }
    }

    private static String show(LogicalType type, Object value) {
        if (value == null) {
            return "null";
        }
        List<LogicalType> parts = type.getChildren();
        List<String> shown = new ArrayList<>();
        return switch (type.getTypeRoot()) {
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIME_WITHOUT_TIME_ZONE -> LocalTime.ofNanoOfDay((Integer) value * 1000000L).toString();
            case VARBINARY -> HexFormat.of().formatHex((byte[]) value);
            case ARRAY -> {
                var getter = ArrayData.createElementGetter(parts.get(0));
                for (int i = 0; i < ((ArrayData) value).size(); i++) {
                    shown.add(show(parts.get(0), getter.getElementOrNull((ArrayData) value, i)));
                }
                yield shown.toString();
            }
            case ROW -> {
                for (int i = 0; i < parts.size(); i++) {
                    var getter = RowData.createFieldGetter(parts.get(i), i);
                    shown.add(show(parts.get(i), getter.getFieldOrNull((RowData) value)));
                }
                yield String.join("|", shown);
            }
            case VARCHAR -> '"' + value.toString().replace("\n", "\\n") + '"';
            default -> value.toString();
        };
    }
}
